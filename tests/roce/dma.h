/* SPDX-License-Identifier: MIT */
/*
 * A test's writes that stand for DMA, which nothing orders against the judge's look at the ring. So
 * ThreadSanitizer must not see them, as it would not see a real NIC's.
 */
#ifndef TESTS_ROCE_DMA_H
#define TESTS_ROCE_DMA_H

#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#define DMA_BEGIN() AnnotateIgnoreWritesBegin(__FILE__, __LINE__)
#define DMA_END() AnnotateIgnoreWritesEnd(__FILE__, __LINE__)
#else
#define DMA_BEGIN() (void)0
#define DMA_END() (void)0
#endif

#endif
