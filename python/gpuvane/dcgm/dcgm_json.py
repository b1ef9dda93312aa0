"""A reader that turns each GPU's newest values into JSON. Run as a program, it prints them once."""

import json
import logging

from .dcgm_field_helpers import DcgmFieldValueTimeSeries
from .dcgm_field_helpers import FieldValueEncoder as FieldValueEncoder
from .DcgmReader import DcgmReader


class DcgmJsonReader(DcgmReader):
    def CustomJsonHandler(self, outJson: str) -> None:
        """Gets one {tag: value, …, "gpu_uuid": …} for each GPU, including blank values."""
        logging.warning("CustomJsonHandler has not been overriden")  # spelled as DCGM's users match it
        logging.info(outJson)
        print(outJson)

    def ConvertFieldIdToTag(self, fieldId: int) -> str:
        return self.m_fieldIdToInfo[fieldId].tag

    def PrepareJson(self, gpuId: int, obj: dict[str, object]) -> str:
        return json.dumps({**obj, "gpu_uuid": self.m_gpuIdToUUId[gpuId]}, cls=FieldValueEncoder)

    def CustomDataHandler(self, fvs: dict[int, dict[int, DcgmFieldValueTimeSeries]]) -> None:
        for gpuId, fields in fvs.items():
            newest = {self.ConvertFieldIdToTag(fieldId): series.values[-1].value for fieldId, series in fields.items()}
            self.CustomJsonHandler(self.PrepareJson(gpuId, newest))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    DcgmJsonReader().Process()
