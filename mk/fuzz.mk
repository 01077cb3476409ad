# make fuzz [SECONDS=60] [ONLY=regex] runs each tests/fuzz/fuzz_NAME.c for that long.
FUZZ_BUILD ?= build-fuzz
SECONDS ?= 60

.PHONY: fuzz
fuzz:
	@scripts/need-packages build 'lint*'
	@$(MAKE) --no-print-directory configure BUILD=$(FUZZ_BUILD) \
	    CMAKE_FLAGS='-DCMAKE_C_COMPILER=clang -DFUZZ=ON -DSANITIZE=address,undefined,fuzzer-no-link'
	@cmake $(FUZZ_BUILD) >/dev/null
	@JOBS=$(JOBS) scripts/fuzz $(FUZZ_BUILD) $(SECONDS) '$(ONLY)'
