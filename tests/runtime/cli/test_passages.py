"""What the search commands show of a long text."""

from ltm import LTM
from tests.support.cli import brains


def test_search_shows_a_tables_row_as_well_as_its_header(location):
    rows = "".join(f"| {'Bramley' if n == 150 else f'Lot {n}'} | {n + 700} |\n" for n in range(200))
    with LTM(location) as store:
        store.create("A:B:Prices", f"# Prices\n\n| Variety | Retail |\n| --- | --- |\n{rows}")
    shown = brains("mem", "search", "retail price of Bramley", "--mode", "keyword", "--store", location).out
    assert "| Variety | Retail |" in shown and "| Bramley | 850 |" in shown and "| Lot 100 |" not in shown
