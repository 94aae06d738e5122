"""What a config may say about one brain, and the limits on all of them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from ltm import MemId

IdText = Annotated[str, AfterValidator(lambda text: str(MemId.parse(text)))]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    def overlaid(self, other: Self) -> Self:
        """These settings, but for those that `other` states."""
        stated: dict[str, Any] = {name: getattr(other, name) for name in other.model_fields_set}
        for name, value in stated.items():
            if isinstance(value, Settings):
                stated[name] = getattr(self, name).overlaid(value)
        return self.model_copy(update=stated)


class Budget(Settings):
    """What may be used. `null` is no limit."""

    steps: PositiveInt | None = None
    """Calls of `cycle.*`."""
    requests: PositiveInt | None = None
    """Calls of a model."""
    tokens: PositiveInt | None = None
    cost: PositiveFloat | None = None
    """In the currency of the models' prices."""


class CycleBudget(Budget):
    steps: PositiveInt | None = 10_000
    requests: PositiveInt | None = 40
    timeout: PositiveFloat | None = 300.0
    """Seconds, apart from those spent waiting for a model, another brain or a person."""
    repeats: PositiveInt | None = 4
    """How often a model may make one call and get the same result."""


class RunBudget(Budget):
    requests_per_minute: PositiveFloat | None = None


class BrainLimits(Settings):
    cycle: CycleBudget = CycleBudget()
    """For each cycle."""
    brain: RunBudget = RunBudget()
    """For each brain, in one run."""
    hops: NonNegativeInt | None = 50
    """How many times a message may lead to another."""
    chain: PositiveInt | None = 10_000
    """How many cycles one message from outside may lead to."""
    delegate: PositiveFloat | None = 600.0
    """Seconds that the tool `delegate` waits for a reply, apart from those that the other brain is parked."""
    retries: NonNegativeInt = 2
    """How often a cycle that fails is run again, before its message becomes a dead letter."""
    backoff: NonNegativeFloat = 0.5
    """Seconds before the first retry. Each later one waits twice as long."""


class Limits(BrainLimits):
    run: RunBudget = RunBudget()
    """For all brains together, in one run."""
    concurrency: PositiveInt = 2_000
    """Cycles at once in one process."""
    lease: PositiveFloat = 15.0
    """Seconds of silence after which a worker's cycles pass to other workers."""
    outage: NonNegativeFloat = 120.0
    """Seconds that a run waits for a model that is down. With `--forever` it waits for good."""


class Price(Settings):
    """For a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None


class RamSettings(Settings):
    tokens: NonNegativeInt = 1_000
    hold: tuple[IdText, ...] = ()
    """Memories that never leave this brain's RAM."""


class RecallSettings(Settings):
    tokens: NonNegativeInt = 800
    """0 turns recall off."""
    k: PositiveInt = 8
    timeline: bool = False
    """Whether old turns are recalled too."""
    days: bool = False
    """Whether a message that says "yesterday" or "last week" recalls what its sender said then."""


class BrainSettings(Settings):
    instructions: str = ""
    ram: RamSettings = RamSettings()
    recall: RecallSettings = RecallSettings()
    window: NonNegativeInt = 128_000
    """Tokens of recent turns to show, if the model has room."""
    summary: NonNegativeInt = 1_000
    """Tokens for the running summary of turns that have left the window. 0 turns it off."""
    write: Literal["any", "own", "none"] = "any"
    """Whose memories it may change: anyone's, its agent's, or none."""
    write_shared: bool = False
    """Whether, in a namespace, it may change the memories above that."""
    route: tuple[str, ...] = ()
    """Brains that also get whatever this one says."""
    compactor: Literal["off", "people", "all"] | None = None
    """Whose turns become mentions. The default is `people` for LLMBrain, and else `off`."""
    compactor_model: str | None = None
    """The entry of `models` that the compactor and the summary ask. The default is the brain's own."""
    learn_from: tuple[str, ...] = ()
    """Threads, such as imported chat logs, that the compactor reads for this brain too."""
