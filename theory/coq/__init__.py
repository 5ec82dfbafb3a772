"""Exports checked proofs to Coq, and has Coq check them again.

A theorem's statement comes from `terms`, `translation`, `printing` and `statement`.
The rest writes its proof. Nothing there has to be right, because Coq checks what it writes.
"""
