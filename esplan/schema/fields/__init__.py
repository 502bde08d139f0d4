"""Field types: what each one stores, and how its values are read, compared and printed."""

from esplan.schema.fields.base import Bounds, FieldType, Value, ValueFormat

__all__ = ["Bounds", "FieldType", "Value", "ValueFormat"]
