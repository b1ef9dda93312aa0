"""The structs of `dcgm_agent_internal`."""

from typing import TYPE_CHECKING, Any

from . import _tables
from .dcgm_structs import make_dcgm_version

_STRUCTS = _tables.structs("internal_structs", __name__)
globals().update(_tables.constants("internal_constants") | _STRUCTS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


dcgmCacheManagerFieldInfo_v4: Any = _STRUCTS["c_dcgmCacheManagerFieldInfo_v4"]
dcgmCacheManagerFieldInfo_version4 = make_dcgm_version(dcgmCacheManagerFieldInfo_v4, 4)
dcgmInjectFieldValue_version1 = make_dcgm_version(_STRUCTS["c_dcgmInjectFieldValue_v1"], 1)
