"""The contracts between the parts of Evohedra: problems, records and task messages."""
