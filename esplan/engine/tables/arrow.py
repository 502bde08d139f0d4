"""pyarrow, which is an extra."""

from esplan.runtime.errors import EsplanError

try:
    import pyarrow as pa
    import pyarrow.compute as pc
except ImportError:
    raise EsplanError("tables need pyarrow", help="pip install 'esplan[arrow]'") from None

__all__ = ["pa", "pc"]
