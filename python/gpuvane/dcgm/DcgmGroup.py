"""Part of `pydcgm`, under the name of the module that has it in DCGM."""

from .pydcgm import DcgmGroup as DcgmGroup
from .pydcgm import DcgmGroupAction as DcgmGroupAction
from .pydcgm import DcgmGroupConfig as DcgmGroupConfig
from .pydcgm import DcgmGroupDiscovery as DcgmGroupDiscovery
from .pydcgm import DcgmGroupHealth as DcgmGroupHealth
from .pydcgm import DcgmGroupPolicy as DcgmGroupPolicy
from .pydcgm import DcgmGroupProfiling as DcgmGroupProfiling
from .pydcgm import DcgmGroupSamples as DcgmGroupSamples
from .pydcgm import DcgmGroupStats as DcgmGroupStats
