"""The search for proofs about every MDP. Like every search, it is not trusted.

With the discount and the other scalars fixed, the rules give linear facts. `problem` reads a goal,
`forms` fixes the scalars, `rows` averages the facts, `averaging` finds a few rows that contradict
the goal's denial, and `summaries` writes them as steps.
"""
