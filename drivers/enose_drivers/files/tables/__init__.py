"""Tables as people save them.

`text_log` or `workbook` gives rows of cells, `grid` finds the header and the data, `headerless` names columns that have
no name, `columns` decides what each is, `loading` parses them, `timing` settles time, and `table` makes the streams.
"""
