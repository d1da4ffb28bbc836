// Usage: node -e SCRIPT BOOTSTRAP. Serves the JSON requests that remote.go sends, using KafkaJS.
const net = require('node:net')
const readline = require('node:readline')
const { CompressionTypes, Kafka, Partitioners, logLevel } = require('kafkajs')

const kafka = new Kafka({
  brokers: [process.argv[1]],
  logLevel: logLevel.WARN,
  logCreator: () => ({ log }) => console.error(JSON.stringify(log)),
  socketFactory: ({ host, port, onConnect }) => {
    console.error(`%7| Connecting to ipv4#${host}:${port}`)
    return net.connect({ host, port }, onConnect)
  },
})
const codecs = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }
let settings, producer, transaction

const calls = {
  async open(request) {
    await producer?.disconnect()
    settings = request.producer
    transaction = undefined
    producer = kafka.producer({
      createPartitioner: Partitioners.DefaultPartitioner,
      idempotent: settings.idempotent,
      transactionalId: settings.transactionalId || undefined,
    })
    await producer.connect()
  },

  async send({ messages }) {
    let batches
    try {
      batches = await (transaction ?? producer).send({
        topic: settings.topic,
        compression: codecs[settings.codec],
        messages: messages.map(m => ({ ...m, headers: { 'contract-version': '1' } })),
      })
    } catch (error) {
      return { acks: messages.map(() => ({ error: `${error.name}: ${error.message}` })) }
    }
    // KafkaJS reports only each batch's base offset.
    return { acks: messages.map(m => ({ offset: Number(batches.find(b => b.partition === m.partition).baseOffset) })) }
  },

  async begin() {
    transaction = await producer.transaction()
  },
  commit: () => transaction.commit(),
  abort: () => transaction.abort(),

  async consume({ topic, group, count }) {
    const consumer = kafka.consumer({ groupId: group, maxWaitTimeInMs: 100 })
    const messages = []
    await consumer.subscribe({ topic, fromBeginning: true })
    await new Promise((resolve, reject) => {
      consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || reject(payload.error))
      const eachMessage = async ({ partition, message: { offset, key, value } }) => {
        messages.push({ partition, offset: Number(offset), key: String(key), value: String(value) })
        if (messages.length === count) resolve()
      }
      consumer.run({ eachMessage }).catch(reject)
    })
    await consumer.disconnect() // also commits the offsets
    return { messages }
  },
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line)
    const reply = await calls[request.call](request).catch(error => ({ error: `${error.name}: ${error.message}` }))
    console.log(JSON.stringify(reply ?? {}))
  }
  process.exit(0)
}

main()
