"""Small PDF, Word and zip files, and importing them."""

import io
import zipfile

from runtime.imports.files import unwatched
from runtime.imports.memories import MemoryImport
from runtime.imports.rows import Columns

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def load(store, *paths):
    """What `brains mem import --owner A:B` does. Gives the names of the memories, by their fate."""
    job = MemoryImport("A:B")
    job.read(paths, Columns())
    fates = vars(job.store(store, unwatched))
    return {fate: [id.name for id in ids] for fate, ids in fates.items() if ids and fate != "skipped"}


def pdf(*pages):
    """Each page is a text without parentheses."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        drawing = (
            "BT /F 12 Tf 14 TL 72 720 Td " + " ".join(f"({line}) '" for line in page.splitlines()) + " ET"
        )
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj{body}\nendobj\n"
    trailer = f"trailer<</Root 1 0 R/Size {len(objects) + 1}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode("cp1252")


def paragraph(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


def docx(body):
    return archive(
        {"word/document.xml": f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>'}
    )


def archive(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()
