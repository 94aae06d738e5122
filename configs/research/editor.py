"""The brain that leads the team. It uses no model: it hands out the reading, and checks the citations."""

import re
from pathlib import Path

import trio
from pydantic import PositiveInt, ValidationInfo, field_validator

from brains import Brain, Cycle, NoReply
from ltm import InvalidInput, MemId, Memory, NotFound

CITATION = re.compile(r"(?<![\w:])(?:Research|Knowledge):\w+:[\w.-]*\w(?::\d+)?")


class Editor(Brain):
    class Options(Brain.Options):
        report: Path
        drafts: PositiveInt = 3

        @field_validator("report")
        @classmethod
        def _beside_the_config(cls, path: Path, info: ValidationInfo) -> Path:
            return (info.context or {}).get("folder", Path()) / path

    async def think(self, cycle: Cycle) -> None:
        question = cycle.message.text
        brief = f"Question: {question}\n\nFindings:\n{await self._findings(cycle, question)}"
        for _ in range(self.options.drafts):
            draft = (await cycle.request("Writer", brief)).text.replace("\x04", "")
            cited = {id: await self._look_up(cycle, id) for id in dict.fromkeys(CITATION.findall(draft))}
            missing = [id for id, memory in cited.items() if memory is None]
            if cited and not missing:
                await self._publish(cycle, draft, cited)
                return
            fault = f"These memories do not exist: {', '.join(missing)}." if missing else "It cites nothing."
            brief = f"{fault} Write the whole report again."
        await cycle.say(f"There is no report: the last of {self.options.drafts} drafts failed. {fault}")

    async def _findings(self, cycle: Cycle, question: str) -> str:
        """Every document is read at once, as far as there are free Readers."""
        documents = [memory.id for memory in await cycle.memory.list(agent="Knowledge")]
        findings: dict[MemId, str] = {}

        async def have_read(document: MemId) -> None:
            task = f"Question: {question}\nDocument: {document}"
            try:
                findings[document] = (await cycle.request("Reader", task, timeout=3600)).text
            except NoReply as error:
                findings[document] = f"It could not be read, so say that in the report. {error}"

        async with trio.open_nursery() as nursery:
            for document in documents:
                nursery.start_soon(have_read, document)
        return "\n".join(f"From {document}:\n{findings[document]}" for document in documents)

    async def _look_up(self, cycle: Cycle, id: str) -> Memory | None:
        try:
            return await cycle.memory.get(id)
        except (NotFound, InvalidInput):
            return None

    async def _publish(self, cycle: Cycle, draft: str, cited: dict[str, Memory]) -> None:
        """In the stored report each citation is a link, to the version that was checked."""
        linked = CITATION.sub(lambda found: cited[found[0]].id.delimited, draft)
        report = await cycle.memory.create("Report", linked, rename=True)
        sources = [f"- `{memory.id}`: {' '.join(memory.text.split())[:300]}" for memory in cited.values()]
        text = "\n".join([linked, "", "## Cited", "", *sources, ""]).replace("\x04", "")
        # No step of the cycle, but safe after a crash: writing it again gives the same file.
        await trio.Path(self.options.report).write_text(text, encoding="utf-8")
        await cycle.say(f"Wrote {self.options.report.name}, which is also the memory {report.id}.")
