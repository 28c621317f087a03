"""Find the records that describe the same person, company or thing.

All parsing, matching and clustering happen in the ercli binary that this package carries.
"""

from erdb._dedupe import dedupe
from erdb._process import Error
from erdb._store import Store

__all__ = ["Error", "Store", "dedupe"]
