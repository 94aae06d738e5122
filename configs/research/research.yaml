# A team reads a folder and writes reports/report.md, in which each claim cites a memory.
#
#   OPENAI_API_KEY=... brains run research.yaml
#   MODEL=llama3.3 MODEL_URL=http://localhost:11434/v1 brains run research.yaml
#
# Follow a citation back to the cycle that wrote it, or ask something else:
#
#   brains mem why ID --store research.yaml
#   brains run research.yaml --send Research:Editor "What would a second van cost?"
#
# The documents in sources/ are made up: put your own there. The model must be good at calling tools.

models:
  default:
    provider: openai
    model: ${MODEL:-gpt-4o-mini}
    base_url: ${MODEL_URL:-https://api.openai.com/v1}

limits:
  run: {tokens: 1000000}

tools:
  sources: {files: sources}
  reports: {files: reports, write: true}

agents:
  Research:
    brains:
      Editor:
        description: Leads the research. It takes questions only from the person.
        instructions: >-
          You lead the research of a question. First list the source files. Then delegate each file to
          Research:Reader, all in one turn, giving the question and the file's path. When they have replied,
          delegate to Research:Writer once, giving the question and every finding with its id, and naming any
          file that could not be read. Finally tell the person the answer in a few sentences, and where the
          report is.
        tools: [sources, delegate]
        compactor: off
      Reader:
        description: Reads one source file for a question, and replies with its findings and their ids.
        replicas: 3
        instructions: >-
          You get a question and a file's path. Read the whole file. Remember each fact in it that bears on
          the question, as one sentence that stands alone and ends with the file's path. Then reply with the
          id and the text of each such memory, one on a line, or with "Nothing."
        tools: [sources, remember]
        compactor: off
        window: 0
        recall: {tokens: 0}
      Writer:
        description: Writes the report from a question and the readers' findings.
        instructions: >-
          Answer the question in a short Markdown report, from the findings and the memories alone. After each
          claim, cite the whole id of its memory in square brackets, as [Agent:Brain:Name:1]. Say where the
          sources disagree, and what they leave open. Save it with write_file as report.md. Then reply with
          its conclusion, and that it is in reports/report.md.
        tools: [reports, search, read]
        compactor: off
        write: none

input:
  - {to: Research:Editor, text: "Why are the bakery's deliveries late, and what should it try first?"}
