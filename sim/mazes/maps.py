"""Three maps drawn to the description in Wan's post. Only the corridor is the post's own layout."""

from sim.mazes.maze import Maze

# Seven coins at 3, 5, …, 15 cells to the left of the start, and a diamond 14 cells to its right.
CORRIDOR = Maze("$.$.$.$.$.$.$..P.............*", time_limit=49)

# Two coins and a poison. The best route takes 19 steps, where the post's takes 37.
SPARSE = Maze(
    """
####################
#P    #      #@    #
#     #    $ #     #
###   #  ##  #  ## #
#     #  ##  #  ## #
#   ###  ##        #
#       $##        #
#        #######   #
#   #####          #
####################
"""
)

# 41 coins, 12 poisons and two patrollers.
DENSE = Maze(
    """
####################
#P $ $ @ $#$ @ $ $ #
# $ @ $ $   $ $ @ $#
#$ $ $ @ $#$ $ $ $ #
#############  a   #
# $ $ @ $ $ $ @ $ $#
#$ @ $ $ $ @ $ $ $ #
#   b    ###########
#@ $ $ @ $ $ $ $ $@#
####################
"""
)

MAZES = {"corridor": CORRIDOR, "sparse": SPARSE, "dense": DENSE}
