"""From a file or frame to a `Survey`, in stages that run in one direction; `loading` calls them in turn.

`readers` and `column` give the cells. `scale` sets a column's gaps aside, `batteries` finds the columns that share its
answers, and `ordering` puts them in order. `roles` decides which columns are items, and `doubts` lists what a person
must still settle, which `objections` puts into words.
"""
