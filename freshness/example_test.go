package freshness_test

import (
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
)

func Example() {
	hourly := contract.Freshness{Every: time.Hour, Grace: 30 * time.Minute, Active: &contract.Calendar{
		Days: []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday},
		From: 9 * time.Hour, To: 17 * time.Hour, Location: time.UTC,
	}}
	friday := time.Date(2026, time.March, 6, 17, 0, 0, 0, time.UTC)
	feed := freshness.Feed{LastSeen: friday, LastLanded: friday}

	fmt.Println(freshness.Deadline(hourly, friday).Format("Monday 15:04"))
	fmt.Println(freshness.Check(hourly, feed, friday.AddDate(0, 0, 2)))
	fmt.Println(freshness.Check(hourly, feed, friday.AddDate(0, 0, 3)))
	// Output:
	// Monday 09:30
	// fresh
	// silent
}
