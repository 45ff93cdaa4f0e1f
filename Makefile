# Every target installs what it needs. A sourced ROS 2 is used; without one, ROS comes from wheels.
SHELL := bash
# The ROS 2 release of those wheels: jazzy or kilted. Each has its own virtual environment.
WHEELS ?= jazzy
WHEEL_LIST := tools/ros-wheels-$(WHEELS).txt
$(if $(wildcard $(WHEEL_LIST)),,$(error WHEELS=$(WHEELS) is unknown; use jazzy or kilted))
# The first Python that has the sourced ROS, or else the newest that the ROS wheels are built for.
PYTHONS := $(if $(ROS_DISTRO),python3 /usr/bin/python3,python3.14 python3.13 python3.12)
PYTHON ?= $(shell for one in $(PYTHONS); do \
	$$one -c '$(if $(ROS_DISTRO),import rclpy)' 2> /dev/null && echo $$one && exit; done; echo python3)
VENV := .venv$(if $(ROS_DISTRO),-$(ROS_DISTRO),$(patsubst %,-%-wheels,$(filter-out jazzy,$(WHEELS))))
BUILT := install/.built$(VENV)
# The install links to the other sources, so only a change in their names needs a build.
COMPILED := CMakeLists.txt package.xml tools/executable.in $(wildcard msg/*.msg srv/*.srv)
NAMES := build/sources.txt
LIST := find hmm_imitation msg srv launch config gazebo -type f -not -path '*/__pycache__/*' | sort
# Real recordings are not part of the project. Tests and figures that need them skip without.
export HMM_IMITATION_DATA ?= $(realpath ../shared/data)

IN_VENV := source $(VENV)/bin/activate && $(if $(ROS_DISTRO),,\
	export AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV" &&)
# The checkout comes first, so that every process shares one cache of compiled loops.
RUN := $(IN_VENV) source install/local_setup.bash && export PYTHONPATH="$$PWD:$$PYTHONPATH" &&

.PHONY: demo match gazebo test lint scorecard models reference venv build clean always
.NOTPARALLEL:

demo: build
	@$(RUN) exec hmm-imitation demo --ros -o out/demo

MENTOR ?= possession
match: build
	@$(RUN) hmm-imitation match --team $(MENTOR) --opponents $(MENTOR) --minutes 10 -o out/match/watched
	@$(RUN) hmm-imitation teamplay learn out/match/watched/tracks.csv -o out/match/team.npz
	@$(RUN) exec hmm-imitation match --team out/match/team.npz --opponents $(MENTOR) --minutes 5 \
		--seed 1 -o out/match/played

gazebo: build
	@$(RUN) python -m hmm_imitation.nodes.gazebo.installer
	@$(RUN) exec hmm-imitation demo --ros --gazebo -o out/gazebo

test: lint build
	$(RUN) exec python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-test
	$(VENV)/bin/python -m ruff check .
	$(VENV)/bin/python -m ruff format --check .
	$(VENV)/bin/python -m mypy
	$(VENV)/bin/lint-imports

scorecard: $(VENV)/.has-benchmarks build
	@$(RUN) ONLY='$(ONLY)' exec python -m benchmarks.scorecard

models: build
	@$(RUN) exec python -m hmm_imitation.training.packaged_skills

reference: build
	@$(RUN) python -m tools.generate_reference > docs/reference.md

venv: $(VENV)/.has-base

build: $(BUILT)

clean:
	rm -rf build install log

$(VENV)/.has-%: pyproject.toml tools/environment.py $(WHEEL_LIST)
	@$(PYTHON) tools/environment.py $(VENV) $(WHEEL_LIST) $(filter-out base,$*)
	@touch $@

$(NAMES): always
	@mkdir -p build
	@$(LIST) | cmp -s - $@ || $(LIST) > $@

$(BUILT): $(COMPILED) $(NAMES) | $(VENV)/.has-base
	@[ -e $@ ] && find install -xtype l -delete || rm -rf install
	@$(IN_VENV) python -m colcon --log-level error build --base-paths . --symlink-install \
		--build-base build/colcon$(VENV) \
		--cmake-args -Wno-dev "-DPython3_EXECUTABLE=$$VIRTUAL_ENV/bin/python"
	@touch $@
