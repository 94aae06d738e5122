"""A long text whose one telling line is far from its start."""

LEAVE = "Bereavement leave lasts 14 days on full pay."


def _section(topic):
    return (
        f"## {topic}\n\n" + f"The office looks after {topic.lower()}, and posts any change by the lift. " * 8
    )


HANDBOOK = "\n\n".join(
    [
        "# Handbook",
        *map(_section, ["Parking", "Badges", "Lunches", "Visitors", "Lockers", "Printers"]),
        f"## Bereavement\n\n{LEAVE}",
        _section("Bicycles"),
    ]
)
