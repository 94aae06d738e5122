# A shop's support desk. Triage talks to the customer, and asks Billing about orders and refunds.
# No money moves until a person has approved the refund. Each customer has a namespace, so what one says
# is never recalled for another.
#
#   export OPENAI_API_KEY=...      # or: MODEL=llama3.3 MODEL_URL=http://localhost:11434/v1
#   brains chat support.yaml --namespace ana --name Ana     # "Order 1042 came broken." You approve it too.
#   brains chat support.yaml --namespace ben --name Ben     # He has order 1043, and learns nothing of Ana.
#
# Or leave the approval for later, and to someone else:
#
#   brains send Support:Triage "Order 1042 came broken." --namespace ana --thread t1 --store support.yaml
#   brains run support.yaml        # ends with the refund pending
#   brains pending approve 1 --store support.yaml
#   brains run support.yaml        # pays it, and answers in the thread
#
# app.py puts this team behind a web application.
#
# The orders in shop.py are made up. The model must be good at calling tools.

models:
  default:
    provider: openai
    model: ${MODEL:-gpt-4o-mini}
    base_url: ${MODEL_URL:-https://api.openai.com/v1}
    concurrency: 50

rom:
  policy: >-
    Goods that arrive damaged or wrong are refunded in full. An order that has not been delivered is not
    refunded. Money goes back to the card that paid, within five working days.

tools:
  find_order: {python: "shop.py:find_order"}
  refund: {python: "shop.py:refund", approve: true}

agents:
  Support:
    brains:
      Triage:
        description: Talks to the customer.
        replicas: 50
        instructions: >-
          You answer the customers of a kitchen shop, briefly and kindly. You cannot see orders or pay refunds
          yourself. For those, get the order's number from the customer, and delegate to Support:Billing with
          that number and what the customer said. Then tell the customer what came of it. Never promise a
          refund that Billing has not confirmed.
        tools: [delegate]
      Billing:
        description: Looks up orders, and refunds them. Give it the order's number and the customer's reason.
        replicas: 2
        instructions: >-
          You handle orders and refunds for Triage, who talks to the customer. Look the order up first. If the
          customer wants a refund and the policy allows it, call refund. A member of staff approves or denies
          each such call before it runs. If it is denied, pass on the reason, and try again only when the
          customer brings something new. If it was interrupted, look the order up to see whether it was paid.
          Reply with what was done, or why not.
        tools: [find_order, refund]
        compactor: off
