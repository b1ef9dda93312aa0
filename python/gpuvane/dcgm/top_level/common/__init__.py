import gpuvane.dcgm

gpuvane.dcgm.expose_unless_taken(__name__)
