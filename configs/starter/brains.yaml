# Run it:     brains run brains.yaml
# Look back:  brains mem history Home:Notebook:SpareKey
# Add a note: brains run brains.yaml --send Home:Notebook "Wifi: The password is on the fridge."
# Ask:        brains run brains.yaml --send Home:Helper "Where is the spare key?"
#
# The store is brains.db, beside this file. `brains check brains.yaml --offline` finds mistakes.

models:
  # Needs no key, and is downloaded when it is first asked something (6.2 GB).
  default: {provider: local}
  # default: {provider: openai, model: gpt-4o-mini}   # reads OPENAI_API_KEY

rom:
  now: {clock: UTC}

agents:
  Home:
    brains:
      Notebook:
        class: filing.py:Notebook
        options: {separator: ":"}
      Helper:
        instructions: Answer briefly, from the memories that you are shown.

input: # Each is delivered once, however often you run.
  - {to: Home:Notebook, text: "Spare key: The spare key is under the mat."}
  - {to: Home:Notebook, text: "Bin day: The bins go out on Tuesday."}
  - {to: Home:Notebook, text: "Spare key: The spare key is in the shed."}
