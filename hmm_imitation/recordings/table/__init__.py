"""CSV tables: tracks (`t,object,x,y`), observations (`t,agent,...`) and results."""
