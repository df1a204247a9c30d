"""The values in a data file. Each function raises ValueError for a text that does not parse."""

import json

from spk_snap.kits.text import jsonc


def of_json(source: str) -> object:
    def value(node: jsonc.Node) -> object:
        if node.shape == "object":
            return {key: value(item.value) for key, item in node.members().items()}
        if node.shape == "list":
            return [value(item.value) for item in node.items]
        return json.loads(source[node.start : node.end])

    root = jsonc.parse(source).root
    return value(root) if root else {}


def of_toml(source: str) -> object:
    import tomllib

    return tomllib.loads(source)


def of_yaml(source: str) -> object:
    """Every scalar stays a string, so `no` and `off` differ. An alias could stand for billions of values."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source, loader)):
            raise ValueError("it has aliases")
        return list(yaml.load_all(source, loader))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error
