"""For the tests that drive the inspector in a browser."""

from concurrent.futures import ThreadPoolExecutor

import trio

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b>'


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def run(swarm):
    """Run a swarm until it rests. Playwright's event loop has the test's own thread."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(trio.run, swarm.run).result()
