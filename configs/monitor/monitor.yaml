# Watches this machine's disk and load, and keeps each one's changes of state as versions of a memory.
#
#   brains run monitor.yaml --forever
#
# While it runs, lower a limit in limits.txt and save: the Watcher wakes at once. From another terminal:
#
#   brains mem history Ops:Watcher:disk_percent --store monitor.yaml
#   brains send Ops:Advisor "Is anything wrong?" --store monitor.yaml
#
# Only the Advisor uses a model: the local one, which is downloaded when it is first asked.

rom:
  now: {clock: UTC}
  limits: {file: limits.txt}
  disk_percent: {python: "watcher.py:disk_percent", every: 5s}
  load: {python: "watcher.py:load", every: 5s}

agents:
  Ops:
    brains:
      Watcher:
        class: watcher.py:Watcher
        options: {margin: 0.05}
        wake: {every: 10s, rom: [limits]}
      Advisor:
        instructions: >-
          You look after one machine. ROM has its readings and their limits, and RAM has each reading's
          last change of state. Say briefly what is wrong, if anything, and what to do about it.
        ram: {hold: [Ops:Watcher:disk_percent, Ops:Watcher:load]}
        tools: [history]
        write: none
        compactor: off

input:
  - {to: Ops:Watcher, text: Take a first look.}
