# `make demo` runs this. A scribe files some notes, the last of which corrects the first. A guide, who is
# never sent them, answers from the shared memory and from ROM. Put in notes and a question of your own.
# The demo ends by replaying the guide with another text, WHAT_IF in the Makefile, for the corrected note.
store: quickstart.db

models:
  default: {provider: local}

rom:
  notice: Anyone who needs a lift should call Marta.

agents:
  Office:
    brains:
      Scribe:
        instructions: You file notes. Reply to each with the one word "Filed."
        tools: [remember, revise]
        compactor: off        # It files the facts itself,
        window: 0             # and needs neither earlier notes
        recall: {tokens: 0}   # nor memories on its desk to say so.
      Guide:
        instructions: Answer every part of the question, briefly, from ROM and the recalled memories.
        write: none

input:
  - {to: Office:Scribe, text: The team dinner is at the Harbour Grill.}
  - {to: Office:Scribe, text: The printer is on the second floor.}
  - {to: Office:Scribe, text: Ana is allergic to peanuts.}
  - {to: Office:Scribe, text: "Change of plan: the team dinner is now at Casa Verde."}
  # `wait` holds this back until the notes are filed.
  - {to: Office:Guide, text: "Where is the team dinner, and who do I call for a lift?", wait: true}
