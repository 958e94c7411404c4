"""Frozen, validated parameter objects whose errors fit on one line."""

import difflib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from .errors import InputError


class Settings(BaseModel):
    """Base of every parameter object. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _plain(cls, value: Any, info: ValidationInfo) -> Any:
        value = value.item() if isinstance(value, np.generic) else value  # as grids hold them
        field = cls.model_fields[str(info.field_name)]
        if isinstance(value, bool) and field.annotation is not bool:
            if value or field.default is not None:
                raise ValueError("should not be true or false")
            return None  # which TOML cannot spell
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, raising an `InputError` that names the first offending key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # Of a union's complaints, that of the type which came furthest.
            first, *others = error.errors()
            alike = [
                each for each in others if each["loc"][: len(first["loc"]) - 1] == first["loc"][:-1]
            ]
            is_union = "[" in str(first["loc"][-1:])
            problem = max([first, *alike * is_union], key=lambda each: len(each["loc"]))
            raise InputError(cls._explain(problem)) from None

    @classmethod
    def of(cls, estimator: object) -> Self:
        """Validate a scikit-learn estimator's attributes. None is a section's defaults."""
        values = {name: getattr(estimator, name) for name in cls.model_fields}
        for name, field in cls.model_fields.items():
            if values[name] is None and isinstance(field.default, Settings):
                del values[name]
        return cls.checked(values)

    @classmethod
    def dotted_keys(cls) -> list[str]:
        keys = []
        for name, field in cls.model_fields.items():
            section = field.annotation
            if isinstance(section, type) and issubclass(section, Settings):
                keys += [name, *(f"{name}.{key}" for key in section.dotted_keys())]
            else:
                keys.append(name)
        return keys

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)
        if problem["type"] == "extra_forbidden":
            return f"unknown key {key!r}{cls._suggest(key)}"
        if problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
            entries = (f" from entry {at + 1}" for at in problem["loc"] if isinstance(at, int))
            return f"{key} is missing{''.join(entries)}"
        if problem["type"] == "value_error":
            return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
        if problem["type"] == "model_type":
            return f"{key} is a section of keys, not the value {problem['input']!r}"
        rule = problem["msg"].removeprefix("Input ").replace("Field required", "is too short")
        return f"{key} = {problem['input']!r}: {rule[0].lower()}{rule[1:]}"

    @classmethod
    def _suggest(cls, key: str) -> str:
        """The nearest key, whether the name is misspelt or stands in the wrong section."""
        known = cls.dotted_keys()
        leaf = key.lower().rpartition(".")[2]
        matches = [each for each in known if each.lower().rpartition(".")[2] == leaf]
        matches = matches or difflib.get_close_matches(key.lower(), known, n=1)
        return f"; did you mean {' or '.join(map(repr, matches))}?" if matches else ""
