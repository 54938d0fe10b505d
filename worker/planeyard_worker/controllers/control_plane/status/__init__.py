"""Works out the conditions from what a pass has observed, and writes them to the rows and to the resource."""
