"""The mazes of Wan's post on initial myopia, and your own. Only `environment` needs Gymnasium.

The three maps are drawn to the post's description. Only the corridor is its own layout.
"""

from sim.mazes.maze import Maze, MazeTable, State, tabulate

__all__ = ["CORRIDOR", "DENSE", "MAZES", "SPARSE", "Maze", "MazeTable", "State", "tabulate"]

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
