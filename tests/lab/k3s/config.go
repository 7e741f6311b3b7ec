package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// config holds every value given for each flag: the files' first, then the command line's.
type config map[string][]string

func loadConfig(command string, commandLine []string) config {
	values, _ := parseCommand(command, commandLine)
	return values
}

func parseCommand(command string, commandLine []string) (values config, operands []string) {
	values = config{}
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for name, kind := range flagsOf(command) {
		values.define(flags, name, kind)
	}
	aliases := aliasesOf(command)
	for alias, name := range aliases {
		if target := flags.Lookup(name); target != nil {
			flags.Var(target.Value, alias, "")
		}
	}

	if err := flags.Parse(append(argsFromFiles(flags, commandLine), commandLine...)); err != nil {
		fmt.Printf("Incorrect Usage: %v\n\n", err)
		fatalf("%v", err)
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for alias, name := range aliases {
		if given[alias] && given[name] {
			fatalf("Cannot use two forms of the same flag: %s %s", name, alias)
		}
	}

	for name, variable := range flagVariables {
		if value := os.Getenv(variable); value != "" && values[name] == nil && flags.Lookup(name) != nil {
			check(flags.Set(name, value))
		}
	}
	for _, name := range unimplementedFlags {
		if value := values.text(name); value != "" && value != "false" {
			notStoodIn("--" + name)
		}
	}
	return values, flags.Args()
}

func argsFromFiles(flags *flag.FlagSet, commandLine []string) (args []string) {
	command := flags.Name()
	if command == "token" || command == "certificate" {
		return nil
	}
	for _, setting := range must(readConfigFiles(configPath(commandLine))) {
		if command != "agent" && flags.Lookup(setting.key) == nil {
			warnf("Unknown flag --%s found in config.yaml, skipping\n", setting.key)
			continue
		}
		for _, value := range setting.values {
			args = append(args, "--"+setting.key+"="+value)
		}
	}
	return args
}

func (c config) define(flags *flag.FlagSet, name string, kind flagKind) {
	record := func(value string) (err error) {
		switch kind {
		case switchFlag:
			_, err = strconv.ParseBool(value)
		case numberFlag:
			_, err = strconv.Atoi(value)
		}
		if err != nil {
			return errors.New("parse error")
		}
		c[name] = append(c[name], value)
		return nil
	}
	if kind == switchFlag {
		flags.BoolFunc(name, "", record)
	} else {
		flags.Func(name, "", record)
	}
}

func configPath(commandLine []string) string {
	var fromFlag string
	for i, arg := range commandLine {
		if name, value, joined := strings.Cut(arg, "="); name == "--config" || name == "-c" {
			if !joined && i+1 < len(commandLine) {
				value = commandLine[i+1]
			}
			fromFlag = value
		}
	}
	return cmp.Or(os.Getenv("K3S_CONFIG_FILE"), fromFlag, defaultConfigFile)
}

func (c config) text(name string) string {
	if values := c[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return flagDefaults[name]
}

func (c config) enabled(name string) bool {
	on, _ := strconv.ParseBool(c.text(name))
	return on
}

// list also splits at commas, as k3s does for addresses and names.
func (c config) list(name string) []string {
	joined := cmp.Or(strings.Join(c[name], ","), flagDefaults[name])
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}

func (c config) first(name string) string {
	return cmp.Or(c.list(name)...)
}

// secret reads a value that may also be given by NAME-file. k3s waits for that file to appear.
func (c config) secret(name string) string {
	path := c.text(name + "-file")
	if path == "" {
		return c.text(name)
	}
	await(fmt.Sprintf("Waiting for file %q to be created", path), func() error {
		_, err := os.Stat(path)
		return err
	})
	return readText(path)
}

// passedOn turns the values of a flag such as kubelet-arg into that program's flags.
func (c config) passedOn(name string) []string {
	var args []string
	for _, value := range c[name] {
		args = append(args, "--"+strings.TrimLeft(value, "-"))
	}
	return args
}

func (c config) dataPath(parts ...string) string {
	return filepath.Join(c.text("data-dir"), filepath.Join(parts...))
}
