# Two workers of four ranks each, for a collective.
ranks: 8
ranksPerWorker: 4
