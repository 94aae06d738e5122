# A team reads a folder and writes report.md, in which each claim cites a memory.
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

knowledge: sources

agents:
  Research:
    brains:
      Editor:
        class: editor.py:Editor
        options: {report: report.md, drafts: 3}
      Reader:
        replicas: 3
        instructions: >-
          You get a question and a document's id. Read the document. Remember each fact in it that bears on
          the question, as one sentence that stands alone and ends with the document's id. Then reply with
          the id and the text of each such fact, one on a line, or with "Nothing."
        tools: [read, remember]
        window: 0
        recall: {tokens: 0}
      Writer:
        instructions: >-
          Answer the question in a short Markdown report, from the readers' findings and the memories alone.
          After each claim, cite the whole id of its memory in square brackets, as [Agent:Brain:Name:1].
          Say where the sources disagree, and what they leave open. Reply with the report and nothing else.
        tools: [search, read]
        write: none

input:
  - {to: Research:Editor, text: "Why are the bakery's deliveries late, and what should it try first?"}
