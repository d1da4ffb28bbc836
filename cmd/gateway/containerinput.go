package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/health/profile"
)

const containerFormats = "give an Avro container file with records, read a topic with --topic, or test a schema with --schema"

// openContainer returns nil if the input is not an Avro container file. It then leaves the input unread.
func openContainer(file string, input *bufio.Reader) (*avro.Container, error) {
	start, err := input.Peek(len(avro.ContainerMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, unreadableInput(file, err)
	}
	if string(start) != avro.ContainerMagic {
		return nil, nil
	}
	container, err := avro.NewContainer(input)
	if err != nil {
		return nil, unreadableInput(file, err)
	}
	return container, nil
}

// readContainer passes each record to visit, with its number in the file, which counts from 1.
func readContainer(file string, container *avro.Container, visit func(number int, record []byte)) error {
	for number := 1; ; number++ {
		record, err := container.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadableInput(file, fmt.Errorf("at record %d: %w", number, err))
		}
		visit(number, record)
	}
}

// checkFile refuses a file in another format than the contract's, because the gateway would pass none of its records.
func (c *recordChecker) checkFile(file string, source io.Reader) error {
	input := bufio.NewReader(&meteredInput{source, c})
	container, err := openContainer(file, input)
	wantsAvro := c.contract.Format == contract.FormatAvro
	switch {
	case err != nil:
		return err
	case container == nil && wantsAvro:
		return hint.With(fmt.Errorf("%s is not an Avro container file, and the contract has `format: avro`", inputName(file)), containerFormats)
	case container == nil:
		return c.checkJSON(file, input)
	case !wantsAvro:
		return hint.With(fmt.Errorf("%s is an Avro file, but the contract is for JSON", inputName(file)), "give the records as JSON, or set `format: avro` in the contract")
	}
	plan := c.validator.Plan(container.Schema, false)
	return readContainer(file, container, func(number int, record []byte) {
		c.count(plan.Validate(record, &c.result), &checkPlace{File: inputName(file), Record: number})
	})
}

func profileFile(file string, source io.Reader, p *profile.Profile) error {
	input := bufio.NewReader(source)
	container, err := openContainer(file, input)
	if err != nil {
		return err
	}
	if container == nil {
		return profileJSON(file, input, p)
	}
	return readContainer(file, container, func(_ int, record []byte) {
		p.Add(profile.Record{Value: record, Writer: container.Schema})
	})
}
