"""What a job does: list items, decide, run a body, record.

This package is copied beside every plan and starts once per job. So it uses the standard library alone, imports
its own modules by relative name, and imports anything slow only where it is needed.

A run        jobs, make, relays, snakemake, engines, leader, locks, run, choices, events, reporting
Deciding     survey, decision, inputs, digests, records, disks, conditions, chains
Steps        step; tasks, task_unit; maps, map_folder, slots, slot_judge, queue; loops; typed_*
Items        items, tables, sheets, custom_items, values, bindings
One body     worker, command, processes, pools, scratch, input_watch, named_files
Its outputs  outputs, owned, attic
Its place    placement, environments, containers, images, programs, secrecy, dispatch, slurm
Below all    plan, files, names, failure
"""
