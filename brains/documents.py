"""The text of a document: a PDF, a Word file, a web page or any text file. Headings come out as Markdown."""

import codecs
import io
import re
import threading
import warnings
import zipfile
from contextlib import closing
from typing import TYPE_CHECKING

from ltm.limits import MAX_TEXT
from rom.text import CURE, Unreadable, Warn, decode

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

HTML = (".html", ".htm", ".xhtml")
BINARY = (".pdf", ".docx")
MAX_MARKUP = 50_000_000
"""Bytes of HTML, or of the XML in a Word file. Its tree takes many times that in memory."""

_UNSEEN = ["script", "style", "template", "svg", "[hidden]:not([hidden='until-found' i])"]
_NOT_DISPLAYED = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\b", re.IGNORECASE)
_FORMULAS = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "mover": "{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "root({}, {})",
}
"""How the parts of a MathML element are written in one line."""
_BLOCKS = (
    "address, aside, button, center, details, fieldset, footer, form, header, legend, main, nav, "
    "option, summary"
)
"""Elements that a browser sets apart, and whose texts markdownify would run together."""
_WRAPPERS = re.compile(rb"(</?)w:(?:fldSimple|dir|bdo)\b")
"""Word's fields, such as dates and cross-references, and runs of another direction. mammoth drops them."""
_UNREAD = {"oMath": "equations in the text", "oMathPara": "equations", "altChunk": "embedded documents"}
_AS_IN_BROWSERS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
"""The wider encoding that a page means when it declares one of these."""
_ARABIC = re.compile("[\u0620-\u064a]{2}")
_BROKEN_WORD = re.compile(r"\b(\w+)\ufffe(\w+)")
"""PDFium puts U+FFFE for a hyphen that ends a line."""
_pdfium = threading.Lock()
"""The library may be in only one thread at a time."""


def text_of(data: bytes, suffix: str, encoding: str | None, warn: Warn, cure: str = CURE) -> str:
    """Raises `Unreadable`. A file with any other suffix is read as text, as `decode` does it."""
    suffix = suffix.lower()
    if suffix == ".pdf" and b"%PDF-" in data[:1024]:
        return _pdf(data, warn)
    if suffix == ".docx":
        return _docx(data, warn)
    if suffix in HTML:
        encoding = encoding or _declared_encoding(data)
    if "\0" in (text := decode(data, encoding, warn, cure)):
        raise Unreadable("It is not a text file.")
    if suffix == ".pdf":
        raise Unreadable("It is not a PDF. Give it the ending of what it is.")
    return _markdown(text) if suffix in HTML else text


def _pdf(data: bytes, warn: Warn) -> str:
    import pypdfium2

    pages, size = [], 0
    try:
        with _pdfium, closing(pypdfium2.PdfDocument(data)) as pdf:
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as layer:
                    pages.append(layer.get_text_range().replace("\r\n", "\n").strip())
                if (size := size + len(pages[-1])) > MAX_TEXT:
                    raise Unreadable(f"It has over {MAX_TEXT:,} characters. Split it into several files.")
    except pypdfium2.PdfiumError as error:
        if "password" in str(error):
            raise Unreadable("It needs a password. Save a copy without one.") from None
        raise Unreadable("This PDF is damaged. Save or download it again.") from None
    if not any(pages):
        raise Unreadable("This PDF has no text. If it is a scan, run it through OCR.")
    if blank := [str(number) for number, page in enumerate(pages, 1) if not page]:
        listed = ", ".join(blank[:20]) + (", ..." if len(blank) > 20 else "")
        warn(f"These pages have no text: {listed}. If they are scans, run the file through OCR.")
    text = _rejoined("\n\n".join(filter(None, pages)))
    if _ARABIC.search(text):
        warn("Arabic script in a PDF may come out backwards. The Word or HTML original is safer.")
    return text


def _rejoined(text: str) -> str:
    """A hyphen at a line's end stays, as in well-known, unless the word stands elsewhere without it."""
    words = set(re.findall(r"\w+", text.lower()))
    text = _BROKEN_WORD.sub(lambda w: w[1] + w[2] if (w[1] + w[2]).lower() in words else w[0], text)
    return text.replace("\ufffe", "-")


def _docx(data: bytes, warn: Warn) -> str:
    import mammoth

    try:
        alt_only = mammoth.images.img_element(lambda image: {})
        converted = mammoth.convert_to_html(
            _unwrapped(data),
            convert_image=alt_only,
            include_embedded_style_map=False,
            style_map="p.Title => h1",
        )
    except Unreadable:
        raise
    except Exception:  # A damaged file fails in the ways of zip, zlib, XML and mammoth alike.
        raise Unreadable(
            "It is damaged, has a password, or is not a Word file. Save it again as .docx."
        ) from None
    for element, what in _UNREAD.items():
        if any(message.message.endswith(element) for message in converted.messages):
            warn(f"Its {what} are left out. To keep them, save it as a PDF.")
    return _markdown(converted.value)


def _unwrapped(data: bytes) -> io.BytesIO:
    """A Word file without its media, and with each of `_WRAPPERS` renamed to one that mammoth reads."""
    source, copy = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    parts = [part for part in source.infolist() if "/media/" not in part.filename]
    _check_size(sum(part.file_size for part in parts))
    with zipfile.ZipFile(copy, "w") as target:
        for part in parts:
            target.writestr(part.filename, _WRAPPERS.sub(rb"\1w:smartTag", source.read(part)))
    return copy


def _declared_encoding(data: bytes) -> str | None:
    """What a page says of itself."""
    from bs4.dammit import EncodingDetector

    name = EncodingDetector.find_declared_encoding(data, is_html=True) or "utf-8"
    try:
        "".encode(name)
    except (LookupError, ValueError):
        return None
    return None if name.startswith("utf") else _AS_IN_BROWSERS.get(codecs.lookup(name).name, name)


def _markdown(html: str) -> str:
    from bs4 import BeautifulSoup, UnusualUsageWarning
    from bs4.element import NavigableString
    from markdownify import MarkdownConverter

    _check_size(len(html))
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "lxml", huge_tree=True)
    for unseen in page.select(", ".join(_UNSEEN)):
        unseen.extract()
    for styled in page.select("body [style]"):
        if _NOT_DISPLAYED.search(str(styled["style"])):
            styled.extract()
    for struck in page.select("strike"):
        struck.name = "del"
    _write_formulas(page)
    for image in page.select("img"):
        image.replace_with(str(image.get("alt", "")))
    for link in page.select("a[href^='#'], a[href^='data:']"):
        link.unwrap()
    for block in page.select(_BLOCKS):
        block.name = "div"
    _align_cells(page)
    for string in page.find_all(string=re.compile(r"\|")):
        if type(string) is NavigableString and string.find_parent(["td", "th"]):
            string.replace_with(string.replace("|", r"\|"))
    title = " ".join(page.title.extract().get_text().split()) if page.title else ""
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        sup_symbol="<sup>",
    )
    try:
        text = converter.convert_soup(page).strip()
    except RecursionError:
        raise Unreadable("Its elements are nested too deep. Save it as text.") from None
    return text if title in text else f"{title}\n\n{text}".strip()


def _write_formulas(page: "BeautifulSoup") -> None:
    """Write MathML as plain text, from the inside out, or one half would read as 12."""
    for element in reversed(page.select("math, math *")):
        parts = [text for child in element.children if (text := child.get_text().strip())]
        form = _FORMULAS.get(element.name, "")
        if element.name in ("annotation", "annotation-xml", "mphantom"):
            text = ""
        elif form and form.count("{}") == len(parts):
            text = form.format(*(p if re.fullmatch(r"[\d.]+|.", p) else f"({p})" for p in parts))
        elif element.name == "msqrt":
            text = f"√({' '.join(parts)})"
        elif element.name in ("mfenced", "mtr"):
            text = f"({', '.join(parts)})"
        else:
            text = " ".join(parts)
        element.replace_with(text)


def _align_cells(page: "BeautifulSoup") -> None:
    """Put an empty cell below one that spans rows, or the cells to its right would slip a column."""
    added = 0
    for group in page.select("table, thead, tbody, tfoot"):
        ends: dict[int, int] = {}  # For each column, the first row that is not covered from above.
        for number, row in enumerate(group.find_all("tr", recursive=False)):
            column = 0
            for cell in row.find_all(["td", "th"], recursive=False):
                while ends.get(column, 0) > number:
                    _check_size(added := added + len("<td></td>"))
                    cell.insert_before(page.new_tag(cell.name))
                    column += 1
                width, height = _span(cell, "colspan"), _span(cell, "rowspan")
                cell["colspan"] = str(width)
                if height > 1:
                    ends |= dict.fromkeys(range(column, column + width), number + height)
                column += width


def _span(cell: "Tag", attribute: str) -> int:
    number = re.match(r"\s*([1-9][0-9]{0,2})", str(cell.get(attribute)))
    return int(number[1]) if number else 1


def _check_size(size: int) -> None:
    if size > MAX_MARKUP:
        raise Unreadable(f"It has over {MAX_MARKUP // 10**6} MB of markup. Split it into several files.")
