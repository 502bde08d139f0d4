"""Field types: what each one stores, and how its values are read, compared and printed."""

from esplan.runtime.plugins import import_submodules
from esplan.schema.fields.base import Bounds, FieldType
from esplan.schema.fields.formats import Value, ValueFormat

__all__ = ["Bounds", "FieldType", "Value", "ValueFormat"]

import_submodules(__name__)
