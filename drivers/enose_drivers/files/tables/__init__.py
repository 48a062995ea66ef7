"""Tables as people save them.

`text_log`, `json_log` or `workbook` gives rows of cells, and `grid` finds the header and the data. `headerless` names
columns that have no name, `long_table` gives each channel a column, and `columns` decides what each is. `loading`
parses them, `timing` settles time, and `table` makes the streams.
"""
