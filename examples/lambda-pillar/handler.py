"""A `lambda` ext_pillar. See docs/pillar.md for how to connect it.

An existing Salt ext_pillar moves over by keeping its `ext_pillar` function and adding the handler below.
"""

from typing import Any

Data = dict[str, Any]

# Stands for your inventory: a database, a table or an API.
INVENTORY: dict[str, Data] = {
    "web1": {"owner": "storefront", "rack": "a4"},
    "db1": {"owner": "payments", "rack": "b2"},
}


def ext_pillar(minion_id: str, pillar: Data, grains: Data) -> Data:
    # Choose secrets by the id, which the master has verified. A minion sets its own grains.
    record = INVENTORY.get(minion_id)
    if record is None:
        return {}
    label = f"{pillar.get('site', 'main')}-{record['rack']}-{grains.get('os', 'unknown').lower()}"
    return {"inventory": {**record, "label": label}}


def handler(event: Data, _context: object) -> Data:
    # Let errors escape. Saltern then tries again, and the minion keeps the pillar it has.
    return ext_pillar(event["id"], event["pillar"], event["grains"])
