# `make bench` runs every bench/bench_AREA.py, and `make bench ONLY=area` just one.
.PHONY: bench
bench:
	@scripts/need-packages build 'bench*'
	@$(MAKE) --no-print-directory all
	@status=0; for script in bench/bench_$(or $(ONLY),*).py; do \
	    WHYSTALL_BUILD=$(BUILD) python3 -B $$script || status=1; \
	done; exit $$status
