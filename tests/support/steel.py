"""A wrong price of steel leads to a quote, and the quote to an offer that a customer is told of."""

PRICE, QUOTE, OFFER = "Ops:Buyer:Price", "Ops:Planner:Quote", "Ops:Rep:Offer"


async def buyer(cycle):
    await cycle.memory.create("Price", cycle.message.text)


async def planner(cycle):
    await cycle.memory.create("Started", "Work on the quote has begun.", rename=True)
    price = int((await cycle.memory.get(PRICE)).text.split()[-1])
    await cycle.memory.create("Quote", f"The frame costs {price * 2}")


async def rep(cycle):
    await cycle.say("One moment.")
    cost = int((await cycle.memory.get(QUOTE)).text.split()[-1])
    await cycle.memory.create("Offer", f"We offer it for {cost + 100}")
    await cycle.say(f"It is yours for {cost + 100}.")


BRAINS = {"Buyer": buyer, "Planner": planner, "Rep": rep}


async def play(swarm, namespace=None):
    """Cycles 1, 2 and 3. The customer is in `namespace`."""
    for to, text in [("Buyer", "Steel costs 900"), ("Planner", "Quote the frame.")]:
        swarm.send(f"Ops:{to}", text)
        assert (await swarm.run()).ok
    await sell(swarm, namespace)


async def sell(swarm, namespace):
    swarm.send("Ops:Rep", "How much is the frame?", thread="sale", namespace=namespace)
    assert (await swarm.run()).ok
