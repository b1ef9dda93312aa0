"""The constants that DCGM has kept out of `dcgm_fields` since 3.0. Here they are in both."""

from . import dcgm_fields

globals().update({name: value for name, value in vars(dcgm_fields).items() if name.startswith("DCGM_FI_")})
