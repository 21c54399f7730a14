/** Lets callers who want the same thing at the same time share one attempt. */
export function singleFlight<T>(): (key: string, start: () => Promise<T>) => Promise<T> {
  const flights = new Map<string, Promise<T>>();
  return (key, start) => {
    const flight = flights.get(key) ?? start().finally(() => flights.delete(key));
    flights.set(key, flight);
    return flight;
  };
}
