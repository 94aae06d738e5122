"""`brains mem show | history | list | search | similar`."""

import json
from typing import Annotated, Any

import typer

from ltm import Event, Memory
from ltm.records import Tier
from runtime.cli import views
from runtime.cli.display import note, show, show_json, show_table, when
from runtime.cli.groups import mem
from runtime.cli.options import (
    Agent,
    AsOf,
    Author,
    Explain,
    Id,
    Json,
    Limit,
    Namespace,
    SearchMode,
    Store,
    Top,
    ValidAt,
    parse_meta,
    time_of,
    understood,
)
from runtime.cli.stores import open_in
from runtime.documents import changes, document

Brain = Annotated[str | None, typer.Option(help="Only ids with this sub-brain.")]
InTier = Annotated[Tier | None, typer.Option("--tier", help="Only this tier. Default: all but gone.")]
Meta = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only memories with this meta.")]


@mem.command("show")
def show_memory(
    id: Id,
    as_of: AsOf = None,
    valid_at: ValidAt = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Show a memory, with its links and backlinks.

    Example: brains mem show Ops:Shared:Plan --as-of "2 hours ago"
    """
    with open_in(store, namespace) as ltm:
        moment = understood(ltm, as_of)
        memory = ltm.get(id, as_of=moment, valid_at=time_of(valid_at))
        backlinks = [other.id for other in ltm.backlinks(id, as_of=moment)]
    if as_json:
        show_json(document(memory) | {"backlinks": backlinks})
        return
    details = {
        "written": views.origin(memory),
        "namespace": memory.namespace,
        "tier": views.tier(memory),
        "period": views.period(memory).strip(),
        "keyword": memory.keyword,
        "meta": memory.meta and json.dumps(memory.meta, ensure_ascii=False),
        "links": ", ".join(map(str, memory.links)),
        "backlinks": ", ".join(map(str, backlinks)),
    }
    show((str(memory.id), "bold"))
    for name, value in details.items():
        if value:
            show((f"{name:<10} ", "dim"), value)
    show(f"\n{memory.text}")


@mem.command()
def history(
    id: Id, as_of: AsOf = None, namespace: Namespace = None, store: Store = None, as_json: Json = False
) -> None:
    """Show a memory's past. That is every version, and each move between tiers with its cause.

    Example: brains mem history Ops:Shared:Plan
    """
    with open_in(store, namespace) as ltm:
        moment = understood(ltm, as_of)
        entries: list[Memory | Event] = [*ltm.history(id, as_of=moment), *ltm.events(id, as_of=moment)]
    entries.sort(key=lambda entry: entry.committed_at)
    if as_json:
        show_json(changes(entries))
        return
    for entry in entries:
        if isinstance(entry, Memory):
            show((str(entry.id), "bold"), (f"  {views.origin(entry)}", "dim"), views.period(entry))
            views.show_text(entry.text)
        else:
            show((f"  -> {views.transition(entry)}", "cyan"), (f"  {views.origin(entry)}", "dim"))


@mem.command("list")
def list_memories(
    agent: Agent = None,
    brain: Brain = None,
    author: Author = None,
    tier: InTier = None,
    meta: Meta = None,
    after: Annotated[str | None, typer.Option(metavar="ID", help="Start after this id.")] = None,
    limit: Limit = None,
    as_of: AsOf = None,
    valid_at: ValidAt = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """List memories in the order of their ids.

    Example: brains mem list --agent Ops --tier fading
    """
    only: dict[str, Any] = {"agent": agent, "brain": brain, "author": author, "tier": tier}
    with open_in(store, namespace) as ltm:
        found = ltm.list(
            **only,
            meta=parse_meta(meta),
            as_of=understood(ltm, as_of),
            after=after,
            limit=limit,
            valid_at=time_of(valid_at),
        )
    if as_json:
        show_json(found)
    elif found:
        _show_table(found)
    else:
        note("No memories.")


@mem.command()
def search(
    query: str,
    k: Top = 10,
    agent: Agent = None,
    brain: Brain = None,
    author: Author = None,
    tier: InTier = None,
    meta: Meta = None,
    all_versions: Annotated[bool, typer.Option("--all-versions", help="Search old versions too.")] = False,
    mode: SearchMode = "hybrid",
    explain: Explain = False,
    as_of: AsOf = None,
    valid_at: ValidAt = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Find memories by keywords and by meaning.

    Example: brains mem search "when is the launch" -k 3 --explain
    """
    only: dict[str, Any] = {"agent": agent, "brain": brain, "author": author, "tier": tier}
    only |= {"meta": parse_meta(meta), "all_versions": all_versions, "valid_at": time_of(valid_at)}
    with open_in(store, namespace) as ltm:
        hits = ltm.search(query, k, **only, mode=mode, as_of=understood(ltm, as_of))
    views.show_hits(hits, explain, as_json)


@mem.command()
def similar(
    id: Id,
    k: Top = 10,
    agent: Agent = None,
    explain: Explain = False,
    as_of: AsOf = None,
    namespace: Namespace = None,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Find the memories that are closest in meaning to one.

    Example: brains mem similar Ops:Shared:Plan
    """
    with open_in(store, namespace) as ltm:
        hits = ltm.similar(id, k, agent=agent, as_of=understood(ltm, as_of))
    views.show_hits(hits, explain, as_json)


def _show_table(found: list[Memory]) -> None:
    heads = ["id", "namespace", "tier", "written", "author", "text"]
    rows: list[list[object]] = [
        [m.id, m.namespace or "", m.tier, when(m.committed_at), m.author, m.text] for m in found
    ]
    if not any(memory.namespace for memory in found):
        del heads[1]
        for row in rows:
            del row[1]
    show_table(heads, rows)
