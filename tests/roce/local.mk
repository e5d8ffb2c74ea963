include tests/roce/resident.mk
