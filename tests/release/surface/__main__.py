"""Record the public surface. A change that would break users is refused.

python -m tests.release.surface [--afresh]
"""

import argparse
import sys

from tests.release.surface import current, pins

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--afresh", action="store_true", help="Record breaks too, of what was never released.")
afresh, now = parser.parse_args().afresh, current()
if not afresh and (broken := pins.breaks(pins.read(), now)):
    sys.exit("\n".join([*broken, "Nothing was recorded."]))
pins.write(now)
print(f"Recorded {len(now):,} names in {pins.FILE.name}.")
