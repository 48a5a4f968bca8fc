"""Tails TypeAgent's files and delivers their lines. Runs on testers' machines, so it stays light.

finding (which files changed) -> reading (their new lines) -> lines (what may leave)
-> refusals (past a proxy) -> destination (where they go) -> checkpoints (how far each file got).
`Shipper` drives them.
"""
