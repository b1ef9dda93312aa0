import gpuvane.dcgm

gpuvane.dcgm.expose(__name__)
