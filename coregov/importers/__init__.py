"""Reading results and cases, in coregov's formats and in other tools'."""
