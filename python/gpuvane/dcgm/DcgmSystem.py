"""Part of `pydcgm`, under the name of the module that has it in DCGM."""

from .pydcgm import DcgmSystem as DcgmSystem
from .pydcgm import DcgmSystemDiscovery as DcgmSystemDiscovery
from .pydcgm import DcgmSystemFields as DcgmSystemFields
from .pydcgm import DcgmSystemIntrospect as DcgmSystemIntrospect
from .pydcgm import DcgmSystemProfiling as DcgmSystemProfiling
