"""Running a program of the repository on cases, and scoring what it replies. It knows nothing of `expert`.

`subject` measures a lane's subject, and `rows` turns its replies into evidence. Below them, `program`
exports and builds a program, `processes` runs it, `exchange` matches replies to requests, and `protocol`
reads and writes the lines. On a pinned lane, each process is started in the `sandbox`.
"""
